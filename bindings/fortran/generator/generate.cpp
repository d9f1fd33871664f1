// Fills in a template with what follows from the table in calls.cpp and from the C header.
//
//   generate HEADER TEMPLATE OUTPUT [COMPILER [TYPE...]]
//
// A line "@NAME@" of the template stands for the part of that name. Each TYPE is a kind that not
// every compiler has.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <stdexcept>

#include "table.hpp"

namespace gshmem::generator {
namespace {

using Parts = std::map<std::string, std::ostringstream>;

// One member of a generic: an entry point of the library.
struct Specific {
  Arguments arguments;
  std::string prologue;  // C++ that gives the expression the names that `arguments` lack
};

// A call is a generic with a specific for each way of passing its arguments. Their order is ABI, so
// a new way goes last.
std::vector<Specific> specifics_of(const Call& call) {
  Arguments arguments = call.arguments;
  const auto needs_keyword = [](const Argument& each) {
    return each.presence == Presence::by_keyword;
  };
  const auto first = std::find_if(arguments.begin(), arguments.end(), needs_keyword);
  if (!std::all_of(first, arguments.end(), needs_keyword)) {
    throw std::runtime_error("gshmem_" + call.name +
                             ": arguments that need keywords must come last");
  }
  arguments.insert(first, {"keywords_only",
                           {"type(keyword_enforcer)", "intent(in)", "const void"},
                           Presence::optional});
  std::vector<Specific> specifics{{arguments, ""}};

  if (const Argument handle = arguments.front(); !handle.passing.of_job.empty()) {
    std::ostringstream prologue;
    prologue << "  auto* const " << handle.name << " = " << handle.passing.of_job << "(job);\n";
    arguments.front() = {"job", {"type(gshmem_job)", "intent(in)", "const gshmem_job_t"}};
    specifics.push_back({arguments, prologue.str()});
  }
  return specifics;
}

// The dummy arguments of a specific, with stat and errmsg.
std::string dummies(const Specific& specific) {
  std::ostringstream out;
  out << '(';
  constexpr size_t per_line = 8;  // a line of Fortran has at most 132 characters
  for (size_t i = 0; const Argument& argument : specific.arguments) {
    out << (i++ % per_line == 0 ? " &\n        " : "") << argument.name << ", ";
  }
  out << "stat, errmsg)";
  return out.str();
}

std::string declarations(const Specific& specific, std::string_view errmsg_type) {
  std::ostringstream out;
  for (const auto& [name, passing, presence] : specific.arguments) {
    out << "      " << passing.type << (passing.attributes.empty() ? "" : ", ")
        << passing.attributes << (presence == Presence::required ? "" : ", optional")
        << " :: " << name << '\n';
  }
  out << "      integer(c_int), intent(out), optional :: stat\n"
      << "      " << errmsg_type << ", intent(inout), optional :: errmsg\n";
  return out.str();
}

constexpr std::string_view string_type = "character(kind=c_char, len=*)";

std::string interface_body(const std::string& symbol, const Specific& specific,
                           std::string_view errmsg_type) {
  return "    subroutine " + symbol + dummies(specific) + " bind(C)\n      import\n" +
         declarations(specific, errmsg_type) + "    end subroutine\n";
}

// With gfortran, a Fortran procedure stands before each entry point that sets a pointer. Else it
// leaves a new pointer's type and rank unset, and -std=f2018 rejects the module's logical kinds.
// errmsg is passed on without a type, since gfortran 12 crashes on an optional string there.
void write_wrapper(std::ostream& out, const std::string& symbol, const Specific& specific) {
  out << "  subroutine " << symbol << "_typed" << dummies(specific) << '\n'
      << declarations(specific, string_type) << "    interface\n"
      << interface_body(symbol, specific, "type(*), dimension(..)") << "    end interface\n"
      << "    call " << symbol << dummies(specific) << '\n'
      << "  end subroutine\n\n";
}

void write_entry_point(std::ostream& out, const std::string& symbol, const Call& call,
                       const Specific& specific) {
  std::ostringstream arrays;
  out << "GSHMEM_API void " << symbol << '(';
  for (const auto& [name, passing, presence] : specific.arguments) {
    if (passing.cxx.empty()) {
      out << "CFI_cdesc_t* " << name << "_descriptor, ";
      arrays << "  const Array " << name << '(' << name << "_descriptor, \"" << name << "\");\n";
    } else {
      out << passing.cxx << (presence == Presence::required ? "& " : "* ")
          << (name == "keywords_only" ? "/*keywords_only*/" : name) << ", ";
    }
  }
  out << "int* stat, CFI_cdesc_t* errmsg) {\n"
      << specific.prologue << arrays.str() << "  report(\"gshmem_" << call.name << "\", "
      << specific.arguments.front().name << ", stat, errmsg, [&] { return " << call.expression
      << "; });\n}\n\n";
}

void write_query(std::ostream& out, const std::string& symbol, const Query& query) {
  const bool is_number = query.result == "integer";
  out << "  pure " << (is_number ? "integer(c_int)" : "type(gshmem_" + query.result + ")")
      << " function " << symbol << '(' << query.handle << ") result(answer)\n"
      << "    type(gshmem_" << query.handle << "), intent(in) :: " << query.handle << '\n'
      << "    interface\n"
      << "      pure " << (is_number ? "integer(c_int)" : "type(c_ptr)")
      << " function from_c(handle) bind(C, name='gshmem_" << query.c_name << "')\n"
      << "        import\n"
      << "        type(c_ptr), value :: handle\n"
      << "      end function\n"
      << "    end interface\n"
      << "    answer" << (is_number ? "" : "%handle") << " = from_c(" << query.handle
      << "%handle)\n"
      << "  end function\n\n";
}

// The parts "publics", "interfaces" and "procedures" of the module, and "entries" of its library.
void write_binding(Parts& parts, const std::vector<Section>& sections, bool for_gfortran) {
  std::map<std::string, int> counts;
  const auto next_symbol = [&](const std::string& name) {
    if (counts[name] == 0) parts["publics"] << "  public :: gshmem_" << name << '\n';
    return "gshmem_f_" + name + "_" + std::to_string(counts[name]++);
  };
  const auto add_to_generic = [&](const std::string& name, const std::string& body) {
    parts["interfaces"] << "  interface gshmem_" << name << '\n' << body << "  end interface\n\n";
  };
  const auto sets_pointer = [](const Argument& argument) { return argument.passing.sets_pointer; };

  for (const Section& section : sections) {
    for (const Call& call : section.calls) {
      for (const Specific& specific : specifics_of(call)) {
        const std::string symbol = next_symbol(call.name);
        write_entry_point(parts["entries"], symbol, call, specific);
        if (for_gfortran &&
            std::any_of(call.arguments.begin(), call.arguments.end(), sets_pointer)) {
          write_wrapper(parts["procedures"], symbol, specific);
          add_to_generic(call.name, "    module procedure " + symbol + "_typed\n");
        } else {
          add_to_generic(call.name, interface_body(symbol, specific, string_type));
        }
      }
    }
    for (const Query& query : section.queries) {
      const std::string symbol = next_symbol(query.name);
      write_query(parts["procedures"], symbol, query);
      add_to_generic(query.name, "    module procedure " + symbol + "\n");
    }
    for (const Handwritten& function : section.handwritten) {
      parts["publics"] << "  public :: gshmem_" << function.name << '\n';
    }
  }
}

// "call gshmem_quiet(ctx [, stream, pe=])"
std::string form_of(const Call& call) {
  std::string form = "call gshmem_" + call.name + "(";
  bool in_brackets = false;
  for (const auto& [name, passing, presence] : call.arguments) {
    if (presence != Presence::required && !in_brackets) form += " [";
    in_brackets = presence != Presence::required;
    if (form.back() != '(') form += ", ";
    form += name;
    if (presence == Presence::by_keyword) form += '=';
  }
  return form + (in_brackets ? "])" : ")");
}

// Breaks a form after commas, so that it fits a manual page.
std::string folded(std::string form) {
  constexpr size_t width = 70;
  for (size_t start = 0; form.size() - start > width;) {
    start = form.rfind(", ", start + width - 1);
    if (form[start - 1] == '[') start = form.rfind(", ", start - 1);
    form.replace(start, 2, ",\n    ");
    start += 2;
  }
  return form;
}

// The parts "forms SECTION" of gshmem_fortran(7), and "forms as XML" for the functions' pages.
void write_forms(Parts& parts, const std::vector<Section>& sections) {
  std::set<std::string> written;
  for (const Section& section : sections) {
    const auto add = [&](const std::string& name, const std::string& form) {
      if (!written.insert(form).second) return;
      parts["forms " + section.name] << folded(form) << '\n';
      parts["forms as XML"] << "<form name=\"gshmem_" << name << "\">" << form << "</form>\n";
    };
    const auto add_function = [&](const std::string& name, const std::string& arguments) {
      add(name, "gshmem_" + name + "(" + arguments + ")");
    };
    for (const Call& call : section.calls) add(call.name, form_of(call));
    for (const Query& query : section.queries) add_function(query.name, query.handle);
    for (const auto& [name, arguments] : section.handwritten) add_function(name, arguments);
  }
}

std::vector<std::string> lines_of(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  if (!file.eof()) throw std::runtime_error("cannot read " + path);
  return lines;
}

// The header's numbers: "#define GSHMEM_A (-1)" and "GSHMEM_B = 2,". Fortran needs no name for a
// type, an atomic operation or a plan's flag.
void write_constants(std::ostream& out, const std::string& header) {
  for (std::string line : lines_of(header)) {
    std::replace_if(
        line.begin(), line.end(), [](char c) { return c == '(' || c == ')' || c == ','; }, ' ');
    std::istringstream words(line.substr(0, line.find("/*")));
    std::string first, second, number, more;
    words >> first >> second >> number >> more;
    if (first != "#define" && second != "=") continue;
    const std::string& name = second == "=" ? first : second;
    if (!name.starts_with("GSHMEM_") || number.find_first_of("-0123456789") != 0) continue;
    if (name.starts_with("GSHMEM_TYPE_") || name.starts_with("GSHMEM_ATOMIC_")) continue;
    if (name.starts_with("GSHMEM_HALO_")) continue;
    if (!more.empty() || number.find_first_not_of("-0123456789") != std::string::npos) {
      throw std::runtime_error("the module can copy only decimal constants, and " + name +
                               " is none");
    }
    out << "  integer(c_int), parameter, public :: " << name << " = " << number << '\n';
  }
}

void fill_in(const std::string& outline, const Parts& parts, const std::string& output) {
  std::ostringstream text;
  for (const std::string& line : lines_of(outline)) {
    if (line.size() < 3 || line.front() != '@' || line.back() != '@') {
      text << line << '\n';
    } else if (const auto part = parts.find(line.substr(1, line.size() - 2)); part != parts.end()) {
      text << part->second.str();
    } else {
      throw std::runtime_error("there is no part " + line);
    }
  }
  if (!(std::ofstream(output) << text.str() << std::flush)) {
    throw std::runtime_error("cannot write " + output);
  }
}

void generate(const std::vector<std::string>& words) {
  if (words.size() < 3)
    throw std::runtime_error("give HEADER TEMPLATE OUTPUT [COMPILER [TYPE...]]");
  const bool for_gfortran = words.size() > 3 && words[3] == "gfortran";
  const auto sections = table({words.begin() + std::min<size_t>(words.size(), 4), words.end()});
  Parts parts;
  write_constants(parts["constants"], words[0]);
  write_binding(parts, sections, for_gfortran);
  write_forms(parts, sections);
  fill_in(words[1], parts, words[2]);
}

}  // namespace
}  // namespace gshmem::generator

int main(int argc, char** argv) {
  try {
    gshmem::generator::generate({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    return 1;
  }
}
