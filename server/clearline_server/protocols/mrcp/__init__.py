"""MRCPv2 `speechrecog` over SIP. Only `listener`, `call` and `fetching` touch sockets."""
