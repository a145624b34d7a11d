from tfdebug.ui.frame import frame
from tfdebug.ui.welcome import welcome

with frame("Welcome"):
    welcome()
