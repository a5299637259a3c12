#pragma once

#define AUDIT_LIBRARY "libdoorbell-audit.so"
