FROM python:3.11-slim

ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 STUDYAPP_DATA_DIR=/data

COPY requirements.txt /source/
RUN pip install -r /source/requirements.txt

COPY . /source/
RUN pip install --no-deps /source \
    && useradd --uid 10001 --create-home studyapp \
    && install -d -o studyapp -m 700 /data /data/media

USER studyapp
WORKDIR /data
EXPOSE 8000
CMD ["studyapp", "serve", "--host", "0.0.0.0"]
