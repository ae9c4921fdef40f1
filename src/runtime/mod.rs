//! Loading code and launching it on threads.
