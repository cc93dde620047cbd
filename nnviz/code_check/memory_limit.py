"""Limit the memory of this process, so that a larger allocation raises MemoryError."""

import sys

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _LIMIT_PROCESS_MEMORY = 0x100
    _EXTENDED_LIMIT_INFORMATION = 9

    class _ExtendedLimits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION of 64-bit Windows, with its unused fields merged."""

        _fields_ = (
            ("time_limits", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("basic_limits", ctypes.c_uint64 * 5),
            ("io_counters", ctypes.c_uint64 * 6),
            ("process_memory", ctypes.c_size_t),
            ("job_memory", ctypes.c_size_t * 3),
        )

    def set_memory_limit(byte_count: int) -> None:
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = kernel.GetCurrentProcess.restype = wintypes.HANDLE
        job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
        limits = _ExtendedLimits(flags=_LIMIT_PROCESS_MEMORY, process_memory=byte_count)
        kernel.SetInformationJobObject(
            job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
        )
        kernel.AssignProcessToJobObject(job, wintypes.HANDLE(kernel.GetCurrentProcess()))

else:
    import resource
    from contextlib import suppress

    def set_memory_limit(byte_count: int) -> None:
        with suppress(ValueError):  # the limit is already lower, or macOS refuses it
            resource.setrlimit(resource.RLIMIT_DATA, (byte_count, byte_count))
