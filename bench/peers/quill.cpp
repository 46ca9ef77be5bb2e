/* Quill with its TSC clock, and a queue that is allocated beforehand and holds a whole burst. */
#define QUILL_DISABLE_NON_PREFIXED_MACROS
#include "peer.h"

#include <quill/Backend.h>
#include <quill/Frontend.h>
#include <quill/LogMacros.h>
#include <quill/Logger.h>
#include <quill/sinks/FileSink.h>

namespace
{

struct options : quill::FrontendOptions {
    static constexpr quill::QueueType queue_type = quill::QueueType::BoundedBlocking;
    static constexpr uint32_t initial_queue_capacity = 4 << 20;
};

using frontend = quill::FrontendImpl<options>;

quill::LoggerImpl<options> *logger;

LOOP(two_ints, QUILL_LOG_INFO(logger, "n={} m={}", int(n), int(n * 7)))
LOOP(string, QUILL_LOG_INFO(logger, "n={} s={}", int64_t(n), some_text()))

void open_quill(enum mode, const char *path)
{
    /* By default the idle backend all but spins, which would disturb the others' turns. */
    quill::BackendOptions backend;
    backend.sleep_duration = std::chrono::milliseconds(1);
    quill::Backend::start(backend);
    logger =
        frontend::create_or_get_logger("bench", frontend::create_or_get_sink<quill::FileSink>(path),
                                       quill::PatternFormatterOptions{"%(time) %(message)"});
    frontend::preallocate();
}

void drain()
{
    logger->flush_log();
}

} // namespace

const peer quill_peer = {"Quill", open_quill, two_ints, string, drain, drain, "cat", false};
