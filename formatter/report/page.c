#include "report/page.h"

enum {
    PAGE_SIZE_MAX = 10000000 - 1
};

/* What comes before the data, and what comes after it. */
extern const char wtri_page_head[] __attribute__((visibility("hidden")));
extern const char wtri_page_tail[] __attribute__((visibility("hidden")));
__asm__(".pushsection .rodata\n"
        "wtri_page_head: .incbin \"" WTRI_PAGE_DIRECTORY "/head.html\"\n"
        ".byte 0\n"
        "wtri_page_tail: .incbin \"" WTRI_PAGE_DIRECTORY "/tail.html\"\n"
        ".byte 0\n"
        ".popsection");

int wtri_page_write(int fd, const struct wtri_overview *overview,
                    const struct wtri_invocation *invocation)
{
    struct wtri_data_writer writer = {.file.fd = fd};
    wtri_data_raw(&writer, wtri_page_head, strlen(wtri_page_head));
    wtri_data_write(&writer, overview, invocation, PAGE_SIZE_MAX - strlen(wtri_page_tail));
    wtri_data_raw(&writer, wtri_page_tail, strlen(wtri_page_tail));
    return wtri_data_close(&writer);
}
