// Changes the saturation and contrast of each pixel of an 8-bit picture.
constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void recolour(read_only image2d_t in, write_only image2d_t out, float saturation, float contrast) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  float4 colour = read_imagef(in, edge, at);
  float grey = dot(colour.xyz, (float3)(0.2126f, 0.7152f, 0.0722f));
  float3 changed = (mix((float3)grey, colour.xyz, saturation) - 0.5f) * contrast + 0.5f;
  write_imagef(out, at, (float4)(changed, colour.w));
}
