// Runs programs as a user does, from a shell.
#pragma once

#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <ostream>
#include <string>

namespace mxp::test {

struct Finished {
  int status = -1;     ///< 128 or more after a signal
  std::string output;  ///< with the error stream

  friend std::ostream& operator<<(std::ostream& stream, const Finished& run) {
    return stream << "exit status " << run.status << " after printing:\n" << run.output;
  }
};

inline Finished run(const std::string& command) {
  Finished finished;
  std::FILE* pipe = popen(("{ " + command + "; } 2>&1 </dev/null").c_str(), "r");
  if (!pipe) return finished;
  char block[4096];
  while (const std::size_t count = std::fread(block, 1, sizeof block, pipe)) finished.output.append(block, count);
  const int status = pclose(pipe);
  finished.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return finished;
}

/// A file of the build that this test belongs to, such as "lib/libpetscmxp.so".
inline std::filesystem::path built(const std::string& name) {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() / name;
}

/// The start of a command that runs a program in the build's bin/.
inline std::string program(const std::string& name, int ranks = 1) {
  const char* launcher = std::getenv("MPIEXEC");
  const std::string launch = std::string(launcher ? launcher : "mpiexec") + " -n " + std::to_string(ranks) + " ";
  return (ranks > 1 ? launch : "") + "'" + built("bin/" + name).string() + "' ";
}

inline std::string plugin_option() { return " -dll_append '" + built("lib/libpetscmxp.so").string() + "' "; }

}  // namespace mxp::test
