using System.Reflection;
using System.Text.RegularExpressions;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;

// `Outline FOLDER [PATTERN…]`: serves the controllers of an application whose packages are not installed. The compiler
// keeps only their names, bases, public methods and routing attributes, and ASP.NET Core routes the result.
var routing = new Regex(@"^(Route|Http(Get|Post|Put|Patch|Delete|Head|Options)|AcceptVerbs|ActionName|Area|NonAction|NonController|ApiController)$");
var nodes = Directory.EnumerateFiles(args[0], "*.cs", SearchOption.AllDirectories)
    .SelectMany(file => CSharpSyntaxTree.ParseText(File.ReadAllText(file)).GetRoot().DescendantNodes())
    .ToList();
var constants = nodes.OfType<VariableDeclaratorSyntax>()
    .Where(field => field.Parent.Parent.Parent is ClassDeclarationSyntax && field.Initializer?.Value is LiteralExpressionSyntax)
    .ToLookup(field => $"{((ClassDeclarationSyntax)field.Parent.Parent.Parent).Identifier}.{field.Identifier}", field => field.Initializer.Value);
var classes = nodes
    .OfType<ClassDeclarationSyntax>()
    .Where(type => type.Identifier.Text.Contains("Controller") && (type.BaseList is not null || Modifiers(type).Contains("partial")))
    .ToList();

// The application's own kinds of `[Route]`, each with the constant that it hands to its base.
var ownRoutes = nodes.OfType<ClassDeclarationSyntax>()
    .Where(type => type.BaseList?.Types[0].ToString() == "RouteAttribute")
    .Select(type => (name: type.Identifier.Text, given: type.DescendantNodes().OfType<ConstructorInitializerSyntax>().FirstOrDefault()?.ArgumentList.Arguments.FirstOrDefault()))
    .ToLookup(own => Regex.Replace(own.name, "Attribute$", ""), own => constants[$"{own.name}.{own.given}"].FirstOrDefault());

string NamespaceOf(SyntaxNode node) => node.Ancestors().OfType<BaseNamespaceDeclarationSyntax>().FirstOrDefault()?.Name.ToString() ?? "Global";
// A constant of a package that is not installed gives a path that no reader of the source can find.
SyntaxNode WithConstants(AttributeSyntax attribute) => attribute.ReplaceNodes(
    attribute.DescendantNodes().OfType<MemberAccessExpressionSyntax>(),
    (name, _) => constants[name.ToString()].FirstOrDefault() ?? SyntaxFactory.ParseExpression("\"from-a-package\""));
string Attributes(MemberDeclarationSyntax member) => string.Concat(member.AttributeLists
    .SelectMany(list => list.Attributes)
    .Select(attribute => ownRoutes[attribute.Name.ToString()].FirstOrDefault() is { } template
        ? SyntaxFactory.Attribute(SyntaxFactory.ParseName("Route"), SyntaxFactory.ParseAttributeArgumentList($"({template})"))
        : attribute)
    .Where(attribute => routing.IsMatch(attribute.Name.ToString()))
    .Select(attribute => $"[{Regex.Replace(WithConstants(attribute).ToString(), @",?\s*Name = [^,]*?(?=,|\)$)", "")}]"));
string Modifiers(MemberDeclarationSyntax member) =>
    string.Join(" ", member.Modifiers.Select(word => word.Text).Intersect(["public", "static", "abstract", "partial"]));

// Each list of parameters becomes one empty type, so that overloads stay apart and overrides still fit.
var overloads = new List<string>();
string Method(MethodDeclarationSyntax method, bool hasKnownBase)
{
    var parameters = string.Join(",", method.ParameterList.Parameters.Select(parameter => parameter.Type.ToString().Replace("?", "")));
    if (!overloads.Contains(parameters)) overloads.Add(parameters);
    var isOpen = method.Modifiers.Any(SyntaxKind.VirtualKeyword) || method.Modifiers.Any(SyntaxKind.AbstractKeyword);
    var kind = hasKnownBase && method.Modifiers.Any(SyntaxKind.OverrideKeyword) ? "override" : isOpen ? "virtual" : "";
    return $"{Attributes(method)} {Modifiers(method).Replace("abstract", "")} {kind} void {method.Identifier}(Overload{overloads.IndexOf(parameters)} _) {{}}";
}
string Class(ClassDeclarationSyntax type)
{
    var parent = Regex.Replace(type.BaseList?.Types[0].Type.ToString() ?? "", "<.*", "", RegexOptions.Singleline);
    var known = classes.FirstOrDefault(other => other.Identifier.Text == parent);
    var bases = known is not null ? $": global::{NamespaceOf(known)}.{parent}" : parent.StartsWith("Controller") ? $": {parent}" : "";
    var methods = type.Members.OfType<MethodDeclarationSyntax>().Where(method => method.Modifiers.Any(SyntaxKind.PublicKeyword) && !Regex.IsMatch(method.Identifier.Text, "^(Dispose|OnAction.*)$"));
    return $"namespace {NamespaceOf(type)} {{ {Attributes(type)} {Modifiers(type)} class {type.Identifier} {bases} {{ {string.Concat(methods.Select(method => Method(method, known is not null)))} }} }}\n";
}

var source = "using Microsoft.AspNetCore.Mvc;\n" + string.Concat(classes.Select(Class));
source += string.Concat(Enumerable.Range(0, overloads.Count).Select(index => $"public class Overload{index} {{}}"));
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
builder.Services.AddRouting(options =>
{
    foreach (Match constraint in Regex.Matches(source, @"\{\w+:(\w+)")) options.ConstraintMap.TryAdd(constraint.Groups[1].Value, typeof(OwnConstraint));
});
var app = builder.Build();
app.MapControllers();
foreach (var pattern in args.Skip(1)) app.MapControllerRoute(pattern, pattern);
app.Run();

/// <summary>Stands for each constraint that the application defines itself.</summary>
class OwnConstraint : IParameterPolicy { }
