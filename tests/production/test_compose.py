import time
from contextlib import ExitStack

import pytest

from tests.production.stack import SECRETS, Container, compose_config, services
from tests.support.exports import column
from tests.support.fake_openai import FakeOpenAI
from tests.support.processes import Installation, kill_tree, wait_until
from tests.support.studies import write_study
from tests.support.visitors import visit

JOBS = "from annotation.models import Job; print(*Job.objects.filter(state='done').values_list('kind', flat=True))"


@pytest.mark.parametrize("name", SECRETS)
def test_a_setting_that_is_left_empty_is_named(tmp_path, name):
    done = compose_config(tmp_path, **{name: ""})

    assert done.returncode and f"Set {name} in .env" in done.stderr


def test_only_the_proxy_is_open_to_the_network_and_every_lasting_service_has_a_health_check(tmp_path):
    found = services(tmp_path)

    assert [name for name, service in found.items() if service.get("ports")] == ["caddy"]
    assert [name for name, service in found.items() if "healthcheck" not in service] == ["migrate"]


def test_the_services_that_call_models_can_name_the_host(tmp_path):
    assert "host.docker.internal" in str(services(tmp_path)["model-worker"]["extra_hosts"])


@pytest.mark.slow
def test_each_services_own_command_runs_a_study_and_stops_cleanly(tmp_path, postgresql_url, redis_url):
    servers = {"DATABASE_URL": postgresql_url, "REDIS_URL": redis_url}
    with ExitStack() as stack:
        servers |= stack.enter_context(FakeOpenAI(lambda body: "Yes")).environment
        app = Installation(tmp_path, **servers)
        ours = services(tmp_path, WEB_HOST="127.0.0.1", WEB_PORT=app.port)
        assert Container(tmp_path / "migrate", ours.pop("migrate"), **servers).process.wait(300) == 0
        running = {name: Container(tmp_path / name, one, **servers) for name, one in ours.items() if "build" in one}
        for container in running.values():
            stack.callback(kill_tree, container.process)
        assert set(running) == {"web", "worker", "model-worker", "beat"}
        for container in running.values():
            wait_until(lambda container=container: container.is_healthy() or time.sleep(0.5))

        app.run("load", write_study(tmp_path / "study", items=2, each=2))
        assert visit(app.run("launch", "study", "--on", "link")).finish().kind == "done"
        app.run("runmodel", "study", "--model", "openai:fake", "--background")
        wait_until(lambda: {"exclude", "runmodel"} <= set(app.run("shell", "--no-imports", "-c", JOBS).split()))
        examined = app.attempt("doctor").stdout

        for container in running.values():
            container.process.terminate()
        assert {name: one.process.wait(60) for name, one in running.items()} == dict.fromkeys(running, 0)
    app.run("export", "study", "--out", "out")
    assert sorted(column(tmp_path / "out", "kind")) == ["human", "human", "model", "model"]
    assert "Both queues have one" in examined and "Redis       It answers" in examined
    assert "Turn on PostgreSQL's fsync" in examined  # The tests' server has it off.
    assert not any("Traceback" in container.log.read_text() for container in running.values())
