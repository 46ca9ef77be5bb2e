/*
 * A buffer subscriber that ships the trace to standard output, and decodes it too, to tell the
 * newest record of each buffer.
 *
 *     ship | wraptrace format -
 */
#include <stdio.h>
#include <wraptrace/subscriber.h>
#include <wraptrace/wraptrace.h>

static int tell(const wtr_record *record, void *user)
{
    char text[128];
    wtr_record_text(record, text, sizeof text);
    (void)fprintf(user, "shipped up to: %s\n", text);
    return 1; /* one is enough: stop the walk */
}

static int ship(const void *block, size_t size, void *reassembler)
{
    if (fwrite(block, 1, size, stdout) != size)
        return -1;
    const int error = wtr_reassembler_feed(reassembler, block, size);
    if (!error)
        wtr_reassembler_walk(reassembler, WTR_NEWEST_FIRST, tell, stderr);
    return error;
}

static void alarm_raised(int error, const char *reason, void *user)
{
    (void)user;
    (void)fprintf(stderr, "shipping has ended (%d): %s\n", error, reason);
}

int main(void)
{
    wtr_reassembler *reassembler;
    if (wtr_reassembler_open(&reassembler) != 0)
        return 1;
    const wtr_subscriber subscriber = {.size = sizeof subscriber,
                                       .on_buffer = ship,
                                       .on_alarm = alarm_raised,
                                       .user = reassembler};
    wtr_subscription *subscription;
    const int error = wtr_subscribe_with(&subscriber, &subscription);
    if (!error) {
        for (int i = 1; i <= 10000; i++)
            WTR_EVENT(shop, sold, "order=%d price=%.2f", i, i * 0.25);
        wtr_unsubscribe(subscription);
    }
    wtr_reassembler_close(reassembler);
    return error ? 1 : 0;
}
