// Dynamic programming in a private row that is too long for registers.
kernel void edit_distance(global const uchar *words, constant uchar *query, global int *out, int length) {
    int id = get_global_id(0), n = get_global_size(0), row[33];
    for (int j = 0; j <= length; j++) row[j] = j;
    for (int i = 1; i <= length; i++) {
        uchar letter = words[(i - 1) * n + id];
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= length; j++) {
            int best = min(min(row[j], row[j - 1]) + 1, diagonal + (letter != query[j - 1]));
            diagonal = row[j];
            row[j] = best;
        }
    }
    out[id] = row[length];
}
