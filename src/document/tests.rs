//! Reading and writing, from bytes to values and back.
