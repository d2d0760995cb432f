"""Django's stock login and password reset, in one file. Run it with a port.

It has two accounts with passwords, and two that sign in elsewhere and so have none. The variable ITERATIONS makes the
password hash cheaper than Django's own.
"""

import os
import secrets
import sqlite3
import sys
import time

import django
from django.conf import settings
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.core.mail.backends.base import BaseEmailBackend
from django.core.management import call_command
from django.urls import include, path


class Hasher(PBKDF2PasswordHasher):
    iterations = int(os.environ.get("ITERATIONS", PBKDF2PasswordHasher.iterations))


class Mail(BaseEmailBackend):
    def send_messages(self, messages):
        time.sleep(0.02)  # As a mail server would take.
        return len(messages)


APPS = ("admin", "auth", "contenttypes", "sessions", "messages")
DATABASE = "file:site?mode=memory&cache=shared"
kept_open = sqlite3.connect(DATABASE, uri=True)  # It lasts as long as some connection does.
settings.configure(
    SECRET_KEY=secrets.token_hex(),
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    USE_I18N=False,
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATABASE}},
    MIGRATION_MODULES=dict.fromkeys(APPS),  # Making the tables at once is quicker.
    PASSWORD_HASHERS=[f"{__name__}.Hasher"],
    EMAIL_BACKEND=f"{__name__}.Mail",
    INSTALLED_APPS=[f"django.contrib.{app}" for app in APPS],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
)
django.setup()

from django.contrib import admin  # noqa: E402 - these need the settings
from django.contrib.auth.models import User  # noqa: E402

urlpatterns = [path("admin/", admin.site.urls), path("accounts/", include("django.contrib.auth.urls"))]

call_command("migrate", run_syncdb=True, verbosity=0)
for name, password in {"ann": "correct horse", "beatrice": "battery staple", "carl": None, "dominic": None}.items():
    User.objects.create_user(name, f"{name}@example.org", password, is_staff=True)
call_command("runserver", f"127.0.0.1:{sys.argv[1]}", use_reloader=False, skip_checks=True)
