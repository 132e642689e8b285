"""A researcher's own tokens for the API."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.views import View

from annotation.core import api_tokens
from annotation.models import ApiToken


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, label_suffix="", widget=forms.TextInput({"placeholder": "Laptop notebook"}))
    full_access = forms.BooleanField(required=False)


class Tokens(View):
    site: Any = None

    def get(self, request: HttpRequest) -> HttpResponse:
        return self._page(request, TokenForm())

    def post(self, request: HttpRequest) -> HttpResponse:
        """Issue a token, and show it in this response alone. A redirect would have to keep it in the session."""
        form = TokenForm(request.POST)
        if not form.is_valid():
            return self._page(request, form)
        return self._page(request, TokenForm(), api_tokens.issue(request.user, **form.cleaned_data))

    def _page(self, request: Any, form: TokenForm, secret: str = "") -> HttpResponse:
        shown = {
            "title": "API tokens",
            "form": form,
            "secret": secret,
            "tokens": request.user.api_tokens.order_by("-pk"),
            "root": f"{settings.PUBLIC_URL or request.build_absolute_uri('/').rstrip('/')}/api/v1/",
        }
        return TemplateResponse(request, "core/admin/tokens.html", self.site.each_context(request) | shown)


class RevokeToken(View):
    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        get_object_or_404(ApiToken, pk=pk, user=request.user).delete()
        messages.success(request, "The token is revoked. It no longer works.")
        return redirect("admin:tokens")
