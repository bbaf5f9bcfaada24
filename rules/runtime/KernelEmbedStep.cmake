# KernelEmbed.cmake runs this script at build time, after kernel-embed. Not for direct use.
cmake_minimum_required(VERSION 3.20)

# The script converts the command's depfile, STEM.inputs, into STEM.d. CMake rewrites that file for
# Make or Ninja, and most punctuation in file names is misread along the way. So each file with such
# a name is listed through a symlink.
set(links "${TARGET_DIR}/inputs${CONFIG}")
file(REMOVE_RECURSE "${links}")
file(MAKE_DIRECTORY "${links}")

# Makefile generators append each depfile to their cache, so a removed kernel would remain as an
# input that is always missing.
file(REMOVE "${TARGET_DIR}/compiler_depend.internal")

# Control characters temporarily replace the characters that are special in a CMake list.
string(ASCII 1 semicolon)
string(ASCII 2 opening)
string(ASCII 3 closing)
string(ASCII 4 backslash)

file(READ "${STEM}.inputs" text)
string(REPLACE " \\\n  " " " text "${text}")
string(REGEX REPLACE "\\\\([#: ])" "\\1" text "${text}")
string(REPLACE "$$" "$" text "${text}")
string(REPLACE ";" "${semicolon}" text "${text}")
string(REPLACE "[" "${opening}" text "${text}")
string(REPLACE "]" "${closing}" text "${text}")
string(REPLACE "\\" "${backslash}" text "${text}")
# After the first rule, the depfile has an empty rule for each input.
string(FIND "${text}" "\n" end)
math(EXPR end "${end} + 1")
string(SUBSTRING "${text}" ${end} -1 text)
string(REPLACE ":\n" ";" paths "${text}")
list(FILTER paths EXCLUDE REGEX "^$")

set(plain "^([A-Za-z]:)?[-A-Za-z0-9/._+ ]*$")
if(CMAKE_HOST_WIN32)
  list(TRANSFORM paths REPLACE "${backslash}" "/")
endif()
set(odd_paths "${paths}")
list(FILTER paths INCLUDE REGEX "${plain}")
list(FILTER odd_paths EXCLUDE REGEX "${plain}")
foreach(path IN LISTS odd_paths)
  string(REPLACE "${semicolon}" ";" path "${path}")
  string(REPLACE "${opening}" "[" path "${path}")
  string(REPLACE "${closing}" "]" path "${path}")
  string(REPLACE "${backslash}" "\\" path "${path}")
  string(MD5 name "${path}")
  file(CREATE_LINK "${path}" "${links}/${name}" RESULT failure SYMBOLIC)
  if(failure)
    list(APPEND paths "${path}")
  else()
    list(APPEND paths "${links}/${name}")
  endif()
endforeach()

list(PREPEND paths "${STEM}.cc:")
list(TRANSFORM paths REPLACE "[# ]" "\\\\\\0")
list(TRANSFORM paths REPLACE "\\$" "$$")
list(JOIN paths " \\\n  " text)
file(WRITE "${STEM}.d" "${text}\n")
