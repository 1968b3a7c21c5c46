"""family_posix.Family for Windows, where a job holds the processes."""

import ctypes
import subprocess
import sys

assert sys.platform == "win32"

import win32api  # noqa: E402
import win32con  # noqa: E402
import win32job  # noqa: E402

# Suspended until it is in the job, since a venv's python.exe starts the real one at once.
START_OPTIONS = {"creationflags": win32con.CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP}


class Family:
    def __init__(self, pid: int) -> None:
        # However this process ends, Windows then closes the job, and that ends the server.
        self._job = win32job.CreateJobObject(None, "")
        limits = win32job.QueryInformationJobObject(self._job, win32job.JobObjectExtendedLimitInformation)
        limits["BasicLimitInformation"]["LimitFlags"] = win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        win32job.SetInformationJobObject(self._job, win32job.JobObjectExtendedLimitInformation, limits)
        process = win32api.OpenProcess(win32con.PROCESS_ALL_ACCESS, False, pid)
        win32job.AssignProcessToJobObject(self._job, process)
        ctypes.windll.ntdll.NtResumeProcess(ctypes.c_void_p(int(process)))

    def take_stock(self) -> None:
        """The job does that."""

    def kill(self) -> None:
        win32job.TerminateJobObject(self._job, 1)

    def is_running(self) -> bool:
        counts = win32job.QueryInformationJobObject(self._job, win32job.JobObjectBasicAccountingInformation)
        return bool(counts["ActiveProcesses"])
