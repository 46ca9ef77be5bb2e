package com.acme;

/** Two clerks share a till, one sale fails, and then the shop is tidied. */
public class Shop {
    static class Till {
        private int total;

        synchronized void take(int price) throws InterruptedException {
            Thread.sleep(20);
            total += price;
        }
    }

    static class Clerk extends Thread {
        private final Till till;
        private final String sku;

        Clerk(String name, Till till, String sku) {
            super(name);
            this.till = till;
            this.sku = sku;
        }

        int priceOf(String sku) {
            if (!sku.equals("tea"))
                throw new IllegalArgumentException("no such article: " + sku);
            return 250;
        }

        @Override
        public void run() {
            try {
                till.take(priceOf("tea"));
                priceOf(sku);
            } catch (IllegalArgumentException | InterruptedException failure) {
                System.out.println(getName() + ": " + failure.getMessage());
            }
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        Till till = new Till();
        Clerk[] clerks = {new Clerk("clerk-ada", till, "tea"), new Clerk("clerk-bo", till, "moon")};
        for (Clerk clerk : clerks)
            clerk.start();
        for (Clerk clerk : clerks)
            clerk.join();
        System.gc();
        System.out.println("the till holds " + till.total);
    }
}
