from ._zwrite import *
