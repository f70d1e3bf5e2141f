from .structures import eight_tests as eight_tests
from .structures import hepatitis as hepatitis
