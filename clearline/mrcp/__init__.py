"""The wire formats of MRCPv2 (RFC 6787) and of the SIP that sets it up (RFC 3261), without I/O."""
