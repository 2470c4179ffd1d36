"""The single-sample protocol: the service's own engine, with strangers among the probes."""
