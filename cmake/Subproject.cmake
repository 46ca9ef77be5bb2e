# project() and GNUInstallDirs write to the cache, which a parent project shares: it would take our
# version for its own, and install its files elsewhere. Those that the parent had not set itself
# become variables of this directory.
get_cmake_property(cached_here CACHE_VARIABLES)
list(REMOVE_ITEM cached_here ${cached_before})
list(FILTER cached_here INCLUDE REGEX "^CMAKE_(PROJECT_VERSION|INSTALL_[A-Z]+DIR$)")
foreach(name IN LISTS cached_here)
    set(${name} "${${name}}")
    unset(${name} CACHE)
endforeach()
