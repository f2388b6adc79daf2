"""People and decisions. This app records who may do what, and announces it; it never touches a cluster."""
