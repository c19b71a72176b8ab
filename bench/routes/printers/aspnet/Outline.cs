using System.Reflection;
using System.Text.RegularExpressions;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;

// `Outline FOLDER [PATTERN…]`: serves the controllers of an application whose packages are not installed. The compiler
// keeps only their names, bases, public methods and routing attributes, and ASP.NET Core routes the result.
var routing = new Regex(@"^(Route|Http(Get|Post|Put|Patch|Delete|Head|Options)|AcceptVerbs|ActionName|Area|NonAction|NonController|ApiController)$");
var classes = Directory.EnumerateFiles(args[0], "*.cs", SearchOption.AllDirectories)
    .SelectMany(file => CSharpSyntaxTree.ParseText(File.ReadAllText(file)).GetRoot().DescendantNodes())
    .OfType<ClassDeclarationSyntax>()
    .Where(type => type.Identifier.Text.Contains("Controller") && type.BaseList is not null)
    .ToList();

string NamespaceOf(SyntaxNode node) => node.Ancestors().OfType<BaseNamespaceDeclarationSyntax>().First().Name.ToString();
string Attributes(MemberDeclarationSyntax member) => string.Concat(member.AttributeLists
    .SelectMany(list => list.Attributes)
    .Where(attribute => routing.IsMatch(attribute.Name.ToString()))
    .Select(attribute => $"[{Regex.Replace(attribute.ToString(), @",?\s*Name = [^,]*?(?=,|\)$)", "")}]"));
string Modifiers(MemberDeclarationSyntax member) =>
    string.Join(" ", member.Modifiers.Select(word => word.Text).Intersect(["public", "static", "abstract", "partial"]));

var overloads = 0;
string Method(MethodDeclarationSyntax method) =>
    $"{Attributes(method)} {Modifiers(method).Replace("abstract", "")} void {method.Identifier}(Overload{overloads++} _) {{}}";
string Class(ClassDeclarationSyntax type)
{
    var parent = Regex.Replace(type.BaseList.Types[0].Type.ToString(), "<.*", "", RegexOptions.Singleline);
    var known = classes.FirstOrDefault(other => other.Identifier.Text == parent);
    var full = known is not null ? $"global::{NamespaceOf(known)}.{parent}" : parent.StartsWith("Controller") ? parent : "object";
    var methods = type.Members.OfType<MethodDeclarationSyntax>().Where(method => !Regex.IsMatch(method.Identifier.Text, "^(Dispose|OnAction.*)$"));
    return $"namespace {NamespaceOf(type)} {{ {Attributes(type)} {Modifiers(type)} class {type.Identifier} : {full} {{ {string.Concat(methods.Select(Method))} }} }}\n";
}

var source = "using Microsoft.AspNetCore.Mvc;\n" + string.Concat(classes.Select(Class));
source += string.Concat(Enumerable.Range(0, overloads).Select(index => $"public class Overload{index} {{}}"));
var libraries = ((string)AppContext.GetData("TRUSTED_PLATFORM_ASSEMBLIES")).Split(Path.PathSeparator);
var compilation = CSharpCompilation.Create(
    "Controllers",
    [CSharpSyntaxTree.ParseText(source)],
    libraries.Select(library => MetadataReference.CreateFromFile(library)),
    new(OutputKind.DynamicallyLinkedLibrary));
using var image = new MemoryStream();
var result = compilation.Emit(image);
if (!result.Success) throw new Exception(string.Join("\n", result.Diagnostics.Where(found => found.Severity == DiagnosticSeverity.Error)));

var builder = WebApplication.CreateBuilder();
builder.Services.AddControllers().AddApplicationPart(Assembly.Load(image.ToArray()));
var app = builder.Build();
app.MapControllers();
foreach (var pattern in args.Skip(1)) app.MapControllerRoute(pattern, pattern);
app.Run();
