/* Reads each input as a cluster's file. */
#include "formats/cluster/cluster.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    SCOPED(yaml_tree_free) struct yaml_tree tree = {0};
    SCOPED(pool_free) struct pool pool = {0};
    SCOPED(array_release) word_array arguments = {0};
    struct error error;
    if (yaml_tree_read(&tree, fuzz_file("input.yaml", bytes, size), &error)) {
        cluster_read(&tree, "/input.yaml", &arguments, &pool, &error);
    }
    return 0;
}
