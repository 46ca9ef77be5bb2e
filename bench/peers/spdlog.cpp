/* spdlog's asynchronous logger, with a queue that holds a whole burst. */
#include "peer.h"

#include <spdlog/async.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/spdlog.h>

namespace
{

spdlog::logger *logger;

LOOP(two_ints, logger->info("n={} m={}", int(n), int(n * 7)))
LOOP(string, logger->info("n={} s={}", int64_t(n), some_text()))

void open_spdlog(enum mode, const char *path)
{
    spdlog::init_thread_pool(BURST, 1);
    logger = spdlog::basic_logger_st<spdlog::async_factory>("bench", path).get();
    logger->set_pattern("%T.%F %v");
}

/* Its flush only joins the queue. */
void drain()
{
    logger->flush();
    while (spdlog::thread_pool()->queue_size() > 0)
        std::this_thread::sleep_for(std::chrono::microseconds(200));
}

} // namespace

const peer spdlog_peer = {"spdlog", open_spdlog,      two_ints, string,
                          drain,    spdlog::shutdown, "cat",    false};
