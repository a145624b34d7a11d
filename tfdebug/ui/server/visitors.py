"""Who is looking. A tab's session ends with a reload, so a shared server knows a visitor by a cookie."""

import re
import secrets

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from tfdebug.ui.server import privacy

COOKIE = "tfdebug-visitor"
THE_USER = "local"


def this_visitor() -> str:
    if not privacy.in_force().shared:
        return THE_USER
    sent = st.context.cookies.get(COOKIE, "")
    is_ours = re.fullmatch(r"[0-9a-f]{32}", sent)
    visitor: str = st.session_state.setdefault("visitor", sent if is_ours else secrets.token_hex(16))
    return visitor


def this_tab() -> str:
    context = get_script_run_ctx()
    return context.session_id if context else ""


def script() -> str:
    """JavaScript that sets the cookie, which a WebSocket cannot."""
    visitor = this_visitor()
    return "" if visitor == THE_USER else f'document.cookie = "{COOKIE}={visitor}; path=/; samesite=lax";'
