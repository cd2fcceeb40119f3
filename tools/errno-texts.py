#!/usr/bin/env python3
"""Prints the C function errno_text() of base/error.h, with the C library's English texts."""
import errno
import json
import os

print('#include <errno.h>\n#include "base/error.h"')
print("const char *errno_text(int number)\n{\n\tswitch (number) {")
for number, name in sorted(errno.errorcode.items()):
    print(f"\tcase {name}: return {json.dumps(os.strerror(number))};")
print('\tdefault: return "Unknown error";\n\t}\n}')
