// What data.c and span_data.c write. Durations are nanoseconds. Times are nanoseconds after the
// report's start, and in a Mark after its instance's. Ids of 64 bits are strings.

interface List<Row> {
    rows: Row[];
    left_out: number;
}

interface Data {
    version: string;
    inputs: List<string>;
    dat: string | null;
    sysroot: string | null;
    since: string | null;
    until: string | null;
    thread: string | null;
    damaged: boolean;
    messages: List<string>;

    /** Nanoseconds since 1970, or null without records. */
    start: string | null;
    duration: number;
    records: number;
    bytes: number;
    lost: number;
    lost_buffers: number;
    records_by_time: number[];
    lost_by_time: number[];
    processes: List<{ name: string; pid: number }>;
    losses: List<Loss>;

    ending: Ending;
    ending_lines: List<string>;

    spans: List<Span>;
    details: List<Detail>;
    instances: List<Instance>;

    trees: List<Tree>;
    /** A parent comes before its children. */
    frames: List<[parent: number, name: string, weight: number, isSpan: 0 | 1]>;
    flame_is_full: boolean;

    counters: List<Counter>;
    counter_values_left_out: number;
    tracepoints: List<Tracepoint>;
    rings: List<Ring>;
}

interface Loss {
    thread: string;
    tid: string;
    records: number;
    lost: number;
    lost_buffers: number;
}

interface Ending {
    state: "idle" | "busy" | "hung" | "crashed";
    thread: string;
    tid: string;
    signal: string;
    span: string | null;
    age: number;
    threads_left_out: number;
}

interface Span {
    name: string;
    count: number;
    unmatched: number;
    total: number;
    self: number;
    p50: number | null;
    p99: number | null;
    max: number | null;
    /** Counts by the number of bits in a duration, from `first_octave` on. */
    octaves: number[];
    first_octave: number;
}

interface Detail {
    /** An index in `spans`. */
    span: number;
    /** How many were kept, before any were left out for size. */
    instances: number;
    /** The borders of the heat map's rows, from the bottom up. */
    edges: number[];
    /** Pairs: how many empty cells come first, row by row, and a count. */
    cells: number[];
    explanation: string[] | null;
}

interface Track {
    thread: string;
    pid: number;
    tid: string;
    task?: string;
}

interface Place {
    function?: string;
    stack?: string[];
}

interface Mark extends Place {
    kind: "span" | "unfinished" | "wait" | "event";
    name: string;
    text: string;
    start: number;
    duration: number;
    depth: number;
}

interface Part extends Place {
    span: string;
    state: string | null;
    time: number;
    count: number;
}

interface Instance extends Track {
    span: number;
    start: number;
    duration: number;
    entry: string;
    exit: string;
    outer: string[];
    inside: Mark[];
    all_inside: number;
    events: Mark[];
    all_events: number;
    elsewhere: (Mark & Track)[];
    parts: Part[];
    places: Part[];
    overlaps: { span: string; time: number }[];
}

interface Tree {
    /** Null for the tree of spans. */
    event: string | null;
    /** An index in `frames`. */
    root: number;
    samples: number;
    picked: number;
    is_time: boolean;
}

interface Counter {
    name: string;
    argument: string;
    pid: number;
    columns: ([min: number, max: number, last: number] | null)[];
}

interface Tracepoint {
    name: string;
    kind: string;
    count: number;
    bytes: number;
    /** Bytes per second, in the ring that it fills fastest. */
    ring_rate: number;
}

interface Ring {
    thread: string;
    tid: string;
    /** Bytes per second. */
    rate: number;
    /** The index in `tracepoints` of the one with the most of them. */
    largest: number;
    largest_share: number;
}
