#include "cli/cli.h"

const struct traceformat_help traceformat_help = {
    .usage = "INPUT [OUTPUT] [OPTION...]",
    .description =
        "Formats an OMR or OpenJ9 trace as OpenJ9's traceformat does. OUTPUT is INPUT.fmt unless\n"
        "given. A '#' in INPUT stands for its generations.",
    .options = "  -datfile=A,B      message files; else those beside INPUT and in $JAVA_HOME/lib\n"
               "  -indent           indent each thread between entries and exits\n"
               "  -format_time=no   print ticks in place of the time\n"
               "  -timezone=+HH:MM  shift the times, by up to 12 hours either way\n"
               "  -threads=ID,ID    only these threads, in decimal or with 0x\n"
               "  -summary          only the summary\n"
               "  -statistics       print hits and bytes per tracepoint to standard output\n"
               "  -verbose, -debug  accepted; warnings always go to standard error\n"
               "  -help             show this help\n",
    .examples = "  wraptrace-traceformat Snap.20260105.100000.7.0001.trc -indent\n"
                "  wraptrace-traceformat 'trace#.trc' all.txt "
                "-datfile=J9TraceFormat.dat,OMRTraceFormat.dat\n",
};
