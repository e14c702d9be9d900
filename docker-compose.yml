# The server's two keys come from the environment or from .env. It refuses to start without them.
x-write-key: &write-key ${QDRANT_SERVER_WRITE_KEY:?set it and QDRANT_SERVER_READ_KEY to two different keys}
x-read-key: &read-key ${QDRANT_SERVER_READ_KEY:?set it and QDRANT_SERVER_WRITE_KEY to two different keys}

x-loader: &loader
  build: .
  entrypoint: [loader]
  command: [status]
  working_dir: /data
  environment:
    LINKER_INDEX: grpc://qdrant:6334
    QDRANT_API_KEY: *write-key
    LINKER_ALLOW_UNENCRYPTED: "1" # The key stays on this project's own network.
    TMPDIR: /scratch # An interrupted ingest finds its vectors there again.
  volumes:
    - scratch:/scratch
    - models:/models
    - ${DATA_DIR:-./data}:/data:ro
  depends_on:
    qdrant:
      condition: service_healthy

services:
  qdrant: &qdrant
    image: qdrant/qdrant:v1.18.3
    restart: unless-stopped
    # Qdrant takes an empty key to mean no authentication, and equal keys would let readers write.
    command:
      - bash
      - -c
      - |
        write=$$QDRANT__SERVICE__API_KEY read=$$QDRANT__SERVICE__READ_ONLY_API_KEY
        if [[ -z $$write || -z $$read || $$write == "$$read" ]]; then
          echo "set QDRANT_SERVER_WRITE_KEY and QDRANT_SERVER_READ_KEY to two different keys" >&2
          exit 1
        fi
        exec ./entrypoint.sh
    ports:
      - 127.0.0.1:6333:6333
      - 127.0.0.1:6334:6334
    environment: &qdrant-environment
      QDRANT__SERVICE__API_KEY: *write-key
      QDRANT__SERVICE__READ_ONLY_API_KEY: *read-key
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes:
      # A named volume: bind mounts on macOS and Windows have lost vectors.
      - qdrant:/qdrant/storage
    ulimits:
      nofile: 65535
    healthcheck:
      # The image has bash and no curl.
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/6333 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && grep -q ' 200 ' <&3
      interval: 5s
      timeout: 3s
      retries: 5
      start_period: 2m

  loader:
    <<: *loader
    profiles: [loader]

  loader-gpu:
    <<: *loader
    profiles: [gpu]
    depends_on: {} # Either server may be running.
    deploy: &gpus
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

  # It takes the place of `qdrant`, with the same data, ports and name, and builds graphs on the GPU.
  qdrant-gpu:
    <<: *qdrant
    image: qdrant/qdrant:v1.18.3-gpu-nvidia
    profiles: [gpu]
    environment:
      <<: *qdrant-environment
      QDRANT__GPU__INDEXING: "true"
    networks:
      default:
        aliases: [qdrant]
    deploy: *gpus

  api:
    build: .
    profiles: [api]
    restart: unless-stopped
    ports:
      - 127.0.0.1:8000:8000
    environment:
      LINKER_INDEX: grpc://qdrant:6334
      LINKER_API_KEY: ${LINKER_API_KEY:-} # The service refuses to start without it.
      QDRANT_API_KEY: *read-key
      LINKER_ALLOW_UNENCRYPTED: "1"
    volumes:
      - models:/models
      - ${DATA_DIR:-./data}:/data:ro
    # It depends on neither server, since either may be running. It restarts until one answers.
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      timeout: 5s
      start_period: 5m

volumes:
  qdrant:
  models:
  scratch:
