"""Redis, PostgreSQL, PgBouncer, an S3 server and nginx."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
import psycopg

from tests.support.programs import Program, free_ports, require


def new_certificate(folder):
    """A self-signed one for 127.0.0.1. Its key is beside it."""
    path = folder / "loopback.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=loopback"]
    request += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", path, "-keyout", path.with_suffix(".key")]
    subprocess.run([require("openssl"), *request], check=True, capture_output=True)
    return path


class Redis(Program):
    """Keeps nothing on disk, so it restarts empty."""

    def __init__(self, folder, *options, certificate=None):
        (self.port,) = free_ports(1)
        listen = ["--port", self.port]
        if certificate:
            listen = ["--port", 0, "--tls-port", self.port, "--tls-auth-clients", "no"]
            listen += ["--tls-cert-file", certificate, "--tls-key-file", certificate.with_suffix(".key")]
        options = ["--bind", "127.0.0.1", *listen, "--save", "", "--dir", folder, *options]
        super().__init__([require("redis-server"), *options], folder / "redis.log")
        self.url = f"redis{'s' * bool(certificate)}://127.0.0.1:{self.port}"

    def is_ready(self):
        with socket.create_connection(("127.0.0.1", self.port)):
            return True


def postgres_program(name):
    """Debian keeps the server's programs off PATH, where `pg_config` knows to find them."""
    pg_config = shutil.which("pg_config")
    return require(name, pg_config and subprocess.check_output([pg_config, "--bindir"], text=True).strip())


class Postgres(Program):
    stop_signal = signal.SIGINT  # a fast shutdown, which ends open sessions

    def __init__(self, folder):
        (self.port,) = free_ports(1)
        initdb, postgres = postgres_program("initdb"), postgres_program("postgres")
        self._data = tempfile.mkdtemp(prefix="tensorfill-postgres-")
        options = {"cwd": self._data}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(self._data, "nobody")
            options["user"] = "nobody"
        create = [initdb, "--no-sync", "-A", "trust", "-U", "tensorfill", "--locale", "C.UTF-8", self._data]
        subprocess.run(create, check=True, capture_output=True, **options)
        listen = ["-h", "127.0.0.1", "-p", self.port, "-k", ""]
        super().__init__([postgres, "-D", self._data, "-F", *listen], folder / "postgres.log", **options)

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._data)

    def crash(self):
        """An immediate shutdown, after which it must recover from its log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def url(self, database, user="tensorfill"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def is_ready(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self):
        """The URL of a new user, who sees an empty schema. A whole database is hundreds of files."""
        name = f"test_{secrets.token_hex(4)}"
        self.execute(f"CREATE USER {name}; CREATE SCHEMA AUTHORIZATION {name}")
        return self.url("postgres", user=name)


class PgBouncer(Program):
    """In transaction mode, with one connection to the database, which all its clients share."""

    def __init__(self, folder, postgres, user):
        (self.port,) = free_ports(1)
        self._data = Path(tempfile.mkdtemp(prefix="tensorfill-pgbouncer-"))
        self._data.chmod(0o755)
        (self._data / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user={user}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        command = [require("pgbouncer", "/usr/sbin"), self._data / "pgbouncer.ini"]
        super().__init__(command, folder / "pgbouncer.log", user="nobody" if os.geteuid() == 0 else None)
        self.url = f"postgresql://{user}@127.0.0.1:{self.port}/postgres"

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._data)

    def is_ready(self):
        with socket.create_connection(("127.0.0.1", self.port)):
            return True


class Proxy(Program):
    """nginx with TLS, set up as the manual says, which takes these servers in turn."""

    def __init__(self, folder, servers):
        (self.port,), certificate = free_ports(1), new_certificate(folder)
        self.url, self._used = f"https://127.0.0.1:{self.port}", folder / "upstreams.log"
        upstreams = "".join(f"server {server.url.removeprefix('http://')};" for server in servers)
        scratch = "".join(
            f"{kind}_temp_path {folder}/{kind};"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
            http {{
                {scratch} log_format used $upstream_addr; access_log {self._used} used;
                upstream api {{ {upstreams} }}
                server {{
                    listen 127.0.0.1:{self.port} ssl;
                    ssl_certificate {certificate}; ssl_certificate_key {certificate.with_suffix(".key")};
                    location / {{
                        proxy_pass http://api; proxy_http_version 1.1;
                        proxy_buffering off; proxy_request_buffering off;
                        proxy_set_header Host $http_host; proxy_set_header X-Forwarded-Proto https;
                    }}
                }}
            }}""")
        command = [require("nginx", "/usr/sbin"), "-e", "stderr", "-c", folder / "nginx.conf"]
        super().__init__(command, folder / "nginx.log")

    def is_ready(self):
        with socket.create_connection(("127.0.0.1", self.port)):
            return True

    def servers_used(self):
        return len(set(self._used.read_text().split()) - {"-"})


class S3(Program):
    """SeaweedFS, with one bucket."""

    ACCESS_KEY, SECRET_KEY, BUCKET = "tensorfill", "not-a-secret", "tensorfill"

    def __init__(self, folder: Path):
        names = [
            f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        ]
        self._ports = dict(zip(names, free_ports(len(names)), strict=True))
        keys = {"accessKey": self.ACCESS_KEY, "secretKey": self.SECRET_KEY}
        identity = {"name": "tests", "credentials": [keys], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = self._ports | {
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.peers": "none",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 32,
            "volume.minFreeSpace": "50MiB",
            "filer.localSocket": "filer.sock",
            "s3": "true",
            "s3.config": folder / "s3.json",
            "s3.localSocket": "s3.sock",
            "s3.port.iceberg": 0,
        }
        command = [require("weed"), "server", *(f"-{name}={value}" for name, value in options.items())]
        super().__init__(command, folder / "s3.log", cwd=folder)
        self.endpoint = f"http://127.0.0.1:{self._ports['s3.port']}"

    def __exit__(self, *_):
        self.kill()
        for port in self._ports.values():
            for socket_file in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                socket_file.unlink()

    def is_ready(self):
        """Writing a file through the filer makes the bucket."""
        first_file = f"http://127.0.0.1:{self._ports['filer.port']}/buckets/{self.BUCKET}/ready"
        with suppress(httpx.TransportError), httpx.Client(trust_env=False) as http:
            return http.put(first_file, content=b"ready").is_success and http.get(self.endpoint)

    def new_storage(self):
        """The settings for an empty part of the bucket."""
        return {
            "storage_url": f"s3://{self.BUCKET}/{secrets.token_hex(4)}",
            "storage_endpoint": self.endpoint,
            "storage_access_key": self.ACCESS_KEY,
            "storage_secret_key": self.SECRET_KEY,
        }
