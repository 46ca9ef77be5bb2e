#!/usr/bin/env python3
"""check.py [BUILD-DIRECTORY [SOURCE-DIRECTORY]]: holds the code to the table of layers.

The table is under "Layout" in docs/design.md. This reads the #include lines of the sources and the
symbols of the objects in a finished build, by default build/test. It prints a line for each fault,
and fails if there is one.
"""
import functools
import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

TREES = ("include", "runtime", "formatter", "examples")
INCLUDE_PATH = ("formatter", "runtime", "include")
HOOKS = Path("runtime/base/hooks.h")
PUBLIC_API = "the public API"
CYCLE_MAX = 4

# Each outside library by its name in the table, with patterns for its headers and its symbols.
LIBRARIES = {
    "libelf": (r"gelf\.h|libelf\.h", r"g?elf(32|64)?_.*"),
    "libdw": (r"elfutils/.*|dwarf\.h", r"(dwarf|dwelf|dwfl)_.*"),
    "libiberty": (r"(libiberty/)?demangle\.h", r"(cplus|rust)_demangle.*"),
    "zlib": (r"zlib\.h", r"crc32|inflate.*"),
    "libzstd": (r"zstd\w*\.h", r"ZSTD_.*"),
    "libtraceevent": (r"(traceevent/)?(event-parse|trace-seq)\.h", r"(tep|trace_seq)_.*"),
    "ncurses": (r"(ncursesw?/)?(n?curses|term)\.h",
                r"newterm|delscreen|set_escdelay|stdscr|LINES|COLS|(is)?endwin|tigetstr|"
                r"cbreak|noecho|nonl|keypad|nodelay|curs_set|clearok|has_colors|start_color|"
                r"use_default_colors|init_pair|w(erase|move|refresh|get_wch|addnwstr|attr_?set)"),
    "Zydis": (r"Zy(dis|core)/.*", r"Zy(dis|an).*"),
    "Capstone": (r"(capstone/)?capstone\.h", r"cs_.*"),
    "jemalloc": (r"jemalloc/.*", r"mallctl.*|\w+allocx"),
    "Lua": (r"l(ua|ualib|auxlib)\.h", r"luaL?_.*"),
    "the JDK": (r"jni\.h|jvmti\w*\.h", r"JNI_.*"),
}


class Symbols:
    def __init__(self):
        self.defined, self.needed = set(), set()
        self.weak = set()  # used if something else brings them, so they need no library


def output_of(*command):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def read_table(root):
    """Maps each directory to the set of directories and libraries that it may use."""
    section = (root / "docs/design.md").read_text().split("## Layout\n")[1].split("\n## ")[0]
    allowed = {}
    outside = {*LIBRARIES, PUBLIC_API}
    for row in re.findall(r"^\| `.*", section, re.MULTILINE):
        _, first, _, last, _ = row.split("|")
        own = re.findall(r"`(.*?)`", first)
        uses = {*own, *(name for name in outside if name in last)}
        for lower in re.findall(r"`(.*?)`", last):
            if lower not in allowed:  # which also rules out a cycle of layers
                sys.exit(f"{own[0]} uses {lower}, which is in no earlier row")
            uses |= allowed[lower] - outside
        if PUBLIC_API in uses:
            uses.add("include/wraptrace")
        allowed.update(dict.fromkeys(own, uses))
    return allowed


def read_sources(root):
    """Maps each C file, relative to the root, to its text without comments."""
    token = re.compile(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|/\*.*?\*/|//[^\n]*""", re.S)
    paths = sorted(path for tree in TREES for path in (root / tree).rglob("*.[ch]"))
    return {path.relative_to(root): token.sub(lambda match: match[1] or " ", path.read_text())
            for path in paths}


def read_symbols(*arguments):
    """Maps each file that nm is given to its global symbols."""
    files = defaultdict(Symbols)
    listing = output_of("nm", "-APg", "--quiet", *arguments)
    for path, name, kind in re.findall(r"^(.*): ([^@\s]+)\S* (\w) ", listing, re.M):
        symbols = files[Path(path)]
        {"U": symbols.needed, "w": symbols.weak}.get(kind, symbols.defined).add(name)
    return files


def read_objects(root, build, sources):
    """Maps each source that the build compiles to the symbols of its object file."""
    objects = {}
    by_path = {root / source: source for source in sources}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if source := by_path.get(Path(entry["file"]).resolve()):
            objects[source] = Path(entry["directory"], re.search(r" -o (\S+)", entry["command"])[1])
            if not objects[source].exists():
                sys.exit(f"{source} is not compiled yet: build {build} first")
    if not objects:
        sys.exit(f"{build} is no build of {root}")
    symbols = read_symbols(*objects.values())
    return {source: symbols[path] for source, path in sorted(objects.items())}


@functools.cache
def libc_symbols():
    def path_of(name):
        return output_of("cc", f"-print-file-name={name}").strip()
    files = (read_symbols("-D", path_of("libc.so.6"), path_of("libm.so.6")) |
             read_symbols(path_of("libc_nonshared.a")))
    return set().union(*(symbols.defined for symbols in files.values()))


def cycles_in(graph):
    """The sets of nodes in which each can reach all the others."""
    reached = {}
    for start in graph:
        reached[start], pending = set(), [start]
        while pending:
            new = graph.get(pending.pop(), set()) - reached[start]
            reached[start] |= new
            pending += new
    return {frozenset(node for node in reached[start] if start in reached.get(node, ()))
            for start in graph}


class Checker:
    def __init__(self, root, build):
        self.root = root
        self.allowed = read_table(root)
        self.sources = read_sources(root)
        self.objects = read_objects(root, build, self.sources)
        self.hooks = set(re.findall(r"(\w+)\s*\([^;{}]*\);", self.sources.get(HOOKS, "")))
        self.graph = defaultdict(set)  # which files each file uses, except through hooks

    def may_use(self, source, what):
        # A source outside the table is reported once, by check_directories.
        return str(what) in self.allowed.get(str(source.parent), {str(what)})

    def check_directories(self):
        for directory in self.allowed:
            if not (self.root / directory).is_dir():
                yield f"{directory} does not exist"
        for source in self.sources:
            if str(source.parent) not in self.allowed:
                yield f"{source} is in no directory of the table"

    def find_header(self, source, name, is_quoted):
        for directory in [source.parent] * is_quoted + list(INCLUDE_PATH):
            path = (self.root / directory / name).resolve()
            if path.is_file() and path.is_relative_to(self.root):
                return path.relative_to(self.root)
        return None

    def check_includes(self):
        for source, text in self.sources.items():
            for mark, name in re.findall(r'^\s*#\s*include\s*([<"])(.*?)[>"]', text, re.M):
                header = self.find_header(source, name, mark == '"')
                if header:
                    self.graph[source].add(header)
                    owner = header.parent
                else:
                    owners = (library for library, (headers, _) in LIBRARIES.items()
                              if re.fullmatch(headers, name))
                    owner = next(owners, name if mark == '"' else None)
                if owner and not self.may_use(source, owner):
                    yield f"{source} may not use {owner}: it includes {name}"

    def is_hook(self, source, name, definer):
        return (name in self.hooks and self.may_use(source, HOOKS.parent) and
                self.may_use(definer, HOOKS.parent))

    def is_public_call(self, source, name):
        return name.startswith("wtr_") and self.may_use(source, PUBLIC_API)

    def check_references(self):
        definers = defaultdict(list)
        for source, symbols in self.objects.items():
            for name in symbols.defined - libc_symbols():  # which an interposer also defines
                definers[name].append(source)
        for source, symbols in self.objects.items():
            for name in sorted((symbols.needed | symbols.weak) & definers.keys()):
                # The two libraries may each have a function of one name.
                usable = [path for path in definers[name] if self.may_use(source, path.parent)]
                definer = (usable or definers[name])[0]
                if self.is_hook(source, name, definer) or self.is_public_call(source, name):
                    continue
                self.graph[source].add(definer)
                if not usable:
                    yield f"{source} may not use {definer.parent}: it refers to {name}"

    def check_libraries(self):
        known = libc_symbols().union(*(symbols.defined for symbols in self.objects.values()))
        for source, symbols in self.objects.items():
            # A leading underscore marks what the compiler and the linker provide.
            for name in sorted(name for name in symbols.needed - known if name[0] != "_"):
                owners = (library for library, (_, names) in LIBRARIES.items()
                          if re.fullmatch(names, name))
                owner = next(owners, "an unknown library")
                if not self.may_use(source, owner):
                    yield f"{source} may not use {owner}: it refers to {name}"

    def check_hooks(self):
        for name in sorted(self.hooks):
            if not name.startswith("wtri_hook_"):
                yield f"{HOOKS} declares {name}, whose name does not begin with wtri_hook_"

    def check_cycles(self):
        for cycle in sorted(sorted(map(str, cycle)) for cycle in cycles_in(self.graph)):
            if len(cycle) > CYCLE_MAX:
                yield f"{len(cycle)} files form a cycle: {' '.join(cycle)}"

    def check_tags(self):
        definition = r"\b(?:struct|enum|union)\s+(?:__attribute__\s*\(\(.*?\)\)\s*)?(wtri_\w+)\s*\{"
        files = defaultdict(list)
        for source, text in self.sources.items():
            for tag in set(re.findall(definition, text)):
                files[tag].append(str(source))
        for tag, names in sorted(files.items()):
            if len(names) > 1:
                yield f"{tag} is defined more than once: {' '.join(names)}"

    def faults(self):
        # The includes and the references fill in the graph in which check_cycles looks.
        return [*self.check_directories(), *self.check_includes(), *self.check_references(),
                *self.check_libraries(), *self.check_hooks(), *self.check_cycles(),
                *self.check_tags()]


def main(build=None, root=Path(__file__).resolve().parents[3]):
    root = Path(root).resolve()
    faults = Checker(root, Path(build or root / "build/test")).faults()
    for fault in faults:
        print(fault)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
