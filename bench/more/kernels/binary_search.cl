// Every load depends on the comparison before it.
kernel void binary_search(global const int *sorted, global const int *keys, global int *found, int n) {
    int key = keys[get_global_id(0)], low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key) low = middle + 1; else high = middle;
    }
    found[get_global_id(0)] = low;
}
