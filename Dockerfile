FROM python:3.12-slim

RUN useradd --create-home --uid 1000 app && install -d -o app /models /scratch
COPY pyproject.toml README.md /src/
COPY linker /src/linker
COPY loader /src/loader
RUN pip install --no-cache-dir "/src[serve]" && rm -r /src

USER app
WORKDIR /home/app
# Models and their ONNX exports are kept here, so mount a volume on it.
ENV HF_HOME=/models
EXPOSE 8000
# The service refuses to start without LINKER_API_KEY, or --allow-anyone.
CMD ["linker", "serve", "--host", "0.0.0.0"]
