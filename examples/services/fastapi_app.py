"""Two ways to turn down a login. Serve it with `uvicorn fastapi_app:app --app-dir examples/services`."""

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel

PASSWORDS = {"ann": "correct horse", "beatrice": "battery staple"}
app = FastAPI()


class Login(BaseModel):
    user: str
    password: str


@app.post("/login")
async def log_in(login: Login):
    if PASSWORDS.get(login.user) != login.password:
        raise HTTPException(401, "Wrong user or password")


@app.post("/helpful-login")
async def log_in_helpfully(login: Login):
    if PASSWORDS.get(login.user) != login.password:
        raise HTTPException(401, "Wrong password" if login.user in PASSWORDS else "No such user")
