"""The recognition server: REST, WebSocket, RTP over UDP, other people's protocols and a web page."""
