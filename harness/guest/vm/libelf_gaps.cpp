// Two functions that the static libelf 0.192, Debian 13's, calls but does not contain. They set up
// and free a tree that only elf_getdata_rawchunk fills. libbpf never calls that, and the link would
// fail if it did, for two more that are missing.

extern "C" {
void eu_search_tree_init(void* /*tree*/) {}
void eu_search_tree_fini(void* /*tree*/, void (* /*free_node*/)(void*)) {}
}
