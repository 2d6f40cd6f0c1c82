//! Finds and reads the files that a PATH argument names.
