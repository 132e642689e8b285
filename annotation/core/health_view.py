from django.http import HttpRequest, HttpResponse

from annotation.core.health import Monitor

monitor = Monitor()


def healthz(request: HttpRequest) -> HttpResponse:
    problem = monitor.problem()
    return HttpResponse(f"{problem or 'ok'}\n", status=503 if problem else 200, content_type="text/plain")
