from tfdebug.ui import address, state
from tfdebug.ui.frame import frame
from tfdebug.ui.widgets.script import example_script, traced_script

with frame("Training"):
    script = state.server_settings().pipeline
    if script and not address.current().get("example"):
        traced_script(script, offers_profile=True)
    else:
        example_script()
