// fixture: none

constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

// Paints coloured rings, to have something to filter.
kernel void paint(write_only image2d_t picture) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  float2 from_centre = convert_float2(at) / convert_float2(get_image_dim(picture)) - 0.5f;
  int ring = (int)(12 * length(from_centre));
  write_imagef(picture, at, (float4)(ring & 1, ring >> 1 & 1, ring >> 2 & 1, 1));
}

// Keeps only the edges: each channel becomes the length of its Sobel gradient.
kernel void edges(read_only image2d_t in, write_only image2d_t out) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  float4 across = 0, down = 0;
  for (int y = -1; y <= 1; y++)
    for (int x = -1; x <= 1; x++) {
      float4 colour = read_imagef(in, edge, at + (int2)(x, y));
      across += colour * (x * (2 - y * y));
      down += colour * (y * (2 - x * x));
    }
  write_imagef(out, at, (float4)(hypot(across, down).xyz / 4, read_imagef(in, edge, at).w));
}
