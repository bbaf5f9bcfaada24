# What KernelEmbed.cmake runs at build time, after the command. Not for direct use.
cmake_minimum_required(VERSION 3.20)

# It turns the command's depfile, STEM.inputs, into STEM.d. CMake writes that again for Make
# or Ninja, and between them they misread most punctuation. So a link stands in for each such name.
set(links "${TARGET_DIR}/inputs${CONFIG}")
file(REMOVE_RECURSE "${links}")
file(MAKE_DIRECTORY "${links}")

# Makefile generators add each depfile to what they have cached, so a removed kernel would stay an
# input that is always missing.
file(REMOVE "${TARGET_DIR}/compiler_depend.internal")

# Control characters stand in for those that mean something in a list.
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
# After the first rule, each input has an empty one of its own.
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
