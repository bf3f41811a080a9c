//! Pooled native coroutines for legion games.
