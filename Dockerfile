FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/heldout
ENV PATH=/opt/heldout/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source
# PyPI's torch for Linux brings gigabytes of CUDA. PyTorch's own index has the CPU build.
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch==2.13.0
COPY . .
RUN pip install --constraint requirements.txt '.[postgres,s3,torch]'

FROM python:3.11-slim-bookworm
# The figures' typeface, and one for team names in Chinese.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl fonts-liberation fonts-wqy-microhei \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 heldout \
    && install --directory --owner heldout --group heldout --mode 700 /data
COPY --from=build /opt/heldout /opt/heldout
ENV PATH=/opt/heldout/bin:$PATH HELDOUT_DATA_DIR=/data
USER heldout
WORKDIR /home/heldout
EXPOSE 8000
CMD ["heldout", "serve", "--host", "0.0.0.0"]
