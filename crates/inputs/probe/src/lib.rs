//! Sends RDMA traffic between pairs of adapters, and measures it.
