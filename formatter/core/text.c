#include "core/text.h"

#include <stdio.h>

void wtri_text_repeat(struct wtri_text *text, char character, size_t count)
{
    const size_t fits = wtri_min(count, wtri_text_room(text));
    if (fits > 0)
        memset(text->bytes + text->size, character, fits);
    text->size += count;
}

#define TENS(d) #d "0" #d "1" #d "2" #d "3" #d "4" #d "5" #d "6" #d "7" #d "8" #d "9"

void wtri_put_digits(char *out, uint64_t value, size_t count)
{
    static const char pairs[] =
        TENS(0) TENS(1) TENS(2) TENS(3) TENS(4) TENS(5) TENS(6) TENS(7) TENS(8) TENS(9);
    for (; count >= 2; count -= 2, value /= 100)
        memcpy(out + count - 2, pairs + value % 100 * 2, 2);
    if (count > 0)
        out[0] = (char)('0' + value % 10);
}

static size_t count_digits(uint64_t value)
{
    size_t count = 1;
    for (; value >= 100000000; value /= 100000000)
        count += 8;
    return count + (value >= 10) + (value >= 100) + (value >= 1000) + (value >= 10000) +
           (value >= 100000) + (value >= 1000000) + (value >= 10000000);
}

void wtri_text_unsigned(struct wtri_text *text, uint64_t value)
{
    const size_t count = count_digits(value);
    if (WTRI_LIKELY(count <= wtri_text_room(text))) {
        wtri_put_digits(text->bytes + text->size, value, count);
        text->size += count;
    } else {
        char digits[20] = {0};
        wtri_put_digits(digits, value, count);
        wtri_text_add(text, digits, count);
    }
}

void wtri_text_signed(struct wtri_text *text, int64_t value)
{
    if (value < 0)
        wtri_text_char(text, '-');
    wtri_text_unsigned(text, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

void wtri_text_hex(struct wtri_text *text, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    const size_t fits = wtri_min(2 * size, wtri_text_room(text));
    for (size_t i = 0; i < fits; i++)
        text->bytes[text->size + i] = digits[i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4];
    text->size += 2 * size;
}

void wtri_text_vprintf(struct wtri_text *text, const char *format, va_list arguments)
{
    const size_t room = wtri_text_room(text);
    const int size = vsnprintf(room ? text->bytes + text->size : NULL, room, format, arguments);
    text->size += size > 0 ? (size_t)size : 0;
}

void wtri_text_printf(struct wtri_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    wtri_text_vprintf(text, format, arguments);
    va_end(arguments);
}

static unsigned days_in_month(unsigned year, unsigned month)
{
    static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month] + (month == 1 && leap ? 1U : 0U);
}

void wtri_put_date(char out[WTRI_DATE_SIZE], int64_t seconds)
{
    /* 64 bits of nanoseconds reach back to 1677, so count from 1600-01-01. */
    const uint64_t since_1600 = (uint64_t)(seconds + INT64_C(11676096000));
    uint64_t day = since_1600 / 86400;
    unsigned year = 1600;
    unsigned month = 0;
    for (; day >= 337 + days_in_month(year, 1); year++)
        day -= 337 + days_in_month(year, 1);
    for (; day >= days_in_month(year, month); month++)
        day -= days_in_month(year, month);
    wtri_copy(out, "0000-00-00T00:00:00", WTRI_DATE_SIZE);
    wtri_put_digits(out, year, 4);
    wtri_put_digits(out + 5, month + 1, 2);
    wtri_put_digits(out + 8, day + 1, 2);
    wtri_put_digits(out + 11, since_1600 / 3600 % 24, 2);
    wtri_put_digits(out + 14, since_1600 / 60 % 60, 2);
    wtri_put_digits(out + 17, since_1600 % 60, 2);
}

size_t wtri_put_utf8(uint8_t out[4], uint32_t code)
{
    if (code < 0x80) {
        out[0] = (uint8_t)code;
        return 1;
    }
    if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
        code = 0xFFFD;
    const size_t size = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        out[i] = (uint8_t)(0x80 | (code & 0x3F));
    out[0] = (uint8_t)(0xFF00U >> size | code);
    return size;
}
