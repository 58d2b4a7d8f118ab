"""Traces arithmetic, compiles it to vector code with LLVM, and caches that. It knows no physics."""
