//! The OpenCL library, written with a typed builder.
