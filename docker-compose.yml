# `docker compose up`: the client streams the sample through a lossy link to the server, and prints what
# was heard. The server stays up, with its page at http://127.0.0.1:8000.
x-clearline: &clearline
  build: .
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  server:
    <<: *clearline
    # No key is needed only because the port is published to loopback alone.
    command: serve --host 0.0.0.0 --port 8000 --allow-unauthenticated
    ports: ["127.0.0.1:8000:8000"]
    stop_grace_period: 130s  # calls get 120 s to finish

  channel:
    <<: *clearline
    command: channel --listen 0.0.0.0:8001 --to ws://server:8000 --loss 0.2 --burst 3 --seed 1
    ports: ["127.0.0.1:8001:8001"]
    depends_on:
      server: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8001))"]
      interval: 5s

  client:
    <<: *clearline
    command: send /opt/sample.wav --url ws://channel:8001 --grammar digits?length=8
    depends_on:
      channel: {condition: service_healthy}
    healthcheck: {disable: true}
