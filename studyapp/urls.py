from django.urls import include, path
from django.views.generic import RedirectView

from annotation.admin import site

urlpatterns = [
    path("", include("annotation.urls")),
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", site.urls),
    path("api/v1/", include("annotation.api.urls")),
]
